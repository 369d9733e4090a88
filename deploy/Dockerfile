FROM python:3.11-slim
# The web server needs no torch. Workers are built with "postgres,heic,inference".
ARG EXTRAS=postgres,heic
RUN --mount=target=/source pip install --no-cache-dir -c /source/constraints.txt "/source[${EXTRAS}]" \
    && useradd --uid 1000 --create-home dermstudy \
    && install -d -o dermstudy /data
USER dermstudy
ENV DERMSTUDY_HOME=/data HF_HOME=/data/pretrained PYTHONUNBUFFERED=1
ENTRYPOINT ["dermstudy"]
