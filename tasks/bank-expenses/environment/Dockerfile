FROM python:3.12-slim
WORKDIR /app
COPY umsaetze.csv ./
COPY skills /root/.claude/skills
