FROM python:3.12-slim
WORKDIR /app
COPY commits.txt CHANGELOG.md ./
COPY skills /root/.claude/skills
