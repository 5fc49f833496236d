# One image for every role. The NVIDIA and AMD workers add the gpu extra.
FROM python:3.12-slim-bookworm

# Triton builds its launcher with a C compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap gcc git libc6-dev openssh-client \
    && rm -rf /var/lib/apt/lists/*

ARG EXTRAS=postgres
RUN --mount=target=/source \
    pip install --no-cache-dir --constraint /source/requirements.lock "/source[$EXTRAS]"

RUN useradd --uid 10001 --create-home cherrygate \
    && install --directory --owner cherrygate --mode 700 /data /cache
USER cherrygate
WORKDIR /data
ENV CHERRYGATE_HOME=/data CHERRYGATE_CACHE=/cache CHERRYGATE_HEALTH_FILE=/tmp/cherrygate-healthy
CMD ["cherrygate", "--help"]
