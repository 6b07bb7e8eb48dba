FROM python:3.12-slim
WORKDIR /app
COPY logger.hex ./
COPY skills /root/.claude/skills
