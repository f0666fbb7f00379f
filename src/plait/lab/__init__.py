"""Small searches, run by the real engine and recorded step by step, to be watched."""
