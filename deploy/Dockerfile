FROM python:3.11-slim
# For Chinese, Japanese and Korean names in figures.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-wqy-microhei && rm -rf /var/lib/apt/lists/*
# One image for every process: the web server offers the model features only if it has their libraries too.
RUN --mount=target=/source pip install --no-cache-dir -c /source/constraints.txt "/source[inference,heic,postgres]" \
    && useradd --uid 1000 --create-home dermstudy \
    && install -d -o dermstudy /data
USER dermstudy
ENV DERMSTUDY_HOME=/data HF_HOME=/data/pretrained PYTHONUNBUFFERED=1
ENTRYPOINT ["dermstudy"]
