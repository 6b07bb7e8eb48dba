FROM python:3.12-slim
WORKDIR /app
COPY episode.srt ./
COPY skills /root/.claude/skills
