# docker build -t plait . && docker run -e PLAIT_API_KEY=... -p 8080:8080 -p 50051:50051 -v plait:/data plait
FROM python:3.14-slim

COPY pyproject.toml requirements.lock README.md LICENSE /plait/
COPY src /plait/src
RUN pip install --no-cache-dir --constraint /plait/requirements.lock '/plait[files,parquet,server]' \
    && useradd --create-home plait \
    && install --directory --owner plait /data

USER plait
# Kernels are compiled for the processor that runs them, so they are cached on the volume, as is the model.
ENV PLAIT_DB=/data/db NUMBA_CACHE_DIR=/data/kernels HF_HOME=/data/models
VOLUME /data
EXPOSE 8080 50051
HEALTHCHECK --start-period=90s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/v1/.well-known/ready')"]

# On this address the server refuses to start without an API key.
ENTRYPOINT ["plait"]
CMD ["serve", "--host", "0.0.0.0"]
