# A Debian image with Python 3.11 or later and its venv module.
ARG BASE=docker.io/library/python:3.11-slim-bookworm
# An image whose folder /programs holds Helm and kustomize. By default they are downloaded.
ARG PROGRAMS=downloaded

FROM ${BASE} AS build
WORKDIR /source
COPY requirements.txt .
RUN python3 -m venv /opt/argoview \
    && /opt/argoview/bin/pip install --no-cache-dir --require-hashes -r requirements.txt
COPY pyproject.toml README.md ./
COPY argoview argoview
COPY inventory inventory
COPY decisions decisions
COPY templates templates
COPY static static
RUN /opt/argoview/bin/pip install --no-cache-dir --no-deps .

FROM build AS downloaded
# A folder that has the makers' archives under their own names. Their digests are checked all the same.
ARG ARGOVIEW_TOOLS_MIRROR
# Argo CD 3.4 is the last with Helm 3.
RUN for version in 3.4 3.6; do \
        ARGOVIEW_HOME=/tmp/home /opt/argoview/bin/argoview tools install --argocd-version $version || exit; \
    done \
    && install -D --mode 755 --target-directory /programs /tmp/home/programs/*

FROM ${PROGRAMS} AS programs

FROM ${BASE}
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git libnss-wrapper openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/argoview argoview
COPY --from=programs /programs/ /usr/local/bin/
COPY --chmod=755 deploy/ssh /usr/local/bin/ssh
COPY --from=build /opt/argoview /opt/argoview
ENV PATH=/opt/argoview/bin:$PATH ARGOVIEW_HOME=/var/lib/argoview PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/argoview
EXPOSE 8000
# Refuses to start until ARGOVIEW_AUTH names a way to sign in.
CMD ["argoview", "serve", "--bind", "0.0.0.0"]
