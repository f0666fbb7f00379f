"""The engines that plait is measured against, each set up as someone who wanted it to win would."""
