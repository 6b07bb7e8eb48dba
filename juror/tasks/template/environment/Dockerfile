FROM python:3.12-slim
WORKDIR /app
COPY orders.csv ./
# In each trial, juror puts that condition's skills here instead.
COPY skills /root/.claude/skills
