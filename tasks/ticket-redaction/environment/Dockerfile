FROM python:3.12-slim
WORKDIR /app
COPY tickets.jsonl ./
COPY skills /root/.claude/skills
