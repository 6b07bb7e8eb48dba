FROM python:3.12-slim
USER nobody
WORKDIR /app
