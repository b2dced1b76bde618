# Debian 13 has bubblewrap 0.11, for hosts that allow a container user namespaces. Elsewhere Landlock confines commands.
FROM python:3.13.7-slim-trixie

RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap git git-lfs \
    && rm -rf /var/lib/apt/lists/*

# An environment of its own, off PATH, so that a repository's commands never find Burnish's packages.
COPY requirements/runtime.txt /tmp/burnish/requirements.txt
RUN python -m venv /opt/burnish \
    && /opt/burnish/bin/pip install --no-cache-dir --requirement /tmp/burnish/requirements.txt
COPY . /tmp/burnish
RUN /opt/burnish/bin/pip install --no-cache-dir --no-deps /tmp/burnish \
    && ln -s /opt/burnish/bin/burnish /usr/local/bin/burnish \
    && rm -rf /tmp/burnish

RUN useradd --create-home --uid 1000 burnish && install --directory --owner burnish /var/cache/burnish
# A worker's cache. It is a volume because the sandbox cannot keep an overlay's layer on the container's own overlay.
VOLUME /var/cache/burnish
USER burnish
WORKDIR /home/burnish
ENTRYPOINT ["burnish"]
CMD ["worker", "--task-queue", "burnish"]
