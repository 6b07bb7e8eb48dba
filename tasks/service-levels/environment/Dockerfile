FROM python:3.12-slim
WORKDIR /app
COPY gateway.log ./
COPY skills /root/.claude/skills
