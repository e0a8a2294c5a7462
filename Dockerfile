FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/argoview \
    && /opt/argoview/bin/pip install --no-cache-dir --require-hashes -r requirements.txt
COPY pyproject.toml README.md ./
COPY argoview argoview
COPY inventory inventory
COPY decisions decisions
COPY templates templates
COPY static static
RUN /opt/argoview/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim-bookworm
# Git generators are previewed with the git program.
RUN apt-get update \
    && apt-get install -y --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/argoview argoview
COPY --from=build /opt/argoview /opt/argoview
ENV PATH=/opt/argoview/bin:$PATH ARGOVIEW_HOME=/var/lib/argoview PYTHONUNBUFFERED=1
USER 10001
WORKDIR /var/lib/argoview
EXPOSE 8000
# Refuses to start until ARGOVIEW_AUTH names a way to sign in.
CMD ["argoview", "serve", "--bind", "0.0.0.0"]
