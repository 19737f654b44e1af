# The study behind results.md. Each model is served by its own llama-server.
models:
  - model: openai/SmolLM2-135M-Instruct
    name: SmolLM2-135M
    base_url: http://127.0.0.1:8001/v1
    tools: text
    temperature: 0.2
    extra_body: {top_p: 0.9}
    reply_tokens: 256
  - model: openai/SmolLM2-360M-Instruct
    name: SmolLM2-360M
    base_url: http://127.0.0.1:8002/v1
    tools: text
    temperature: 0.2
    extra_body: {top_p: 0.9}
    reply_tokens: 256
  - model: openai/SmolLM2-1.7B-Instruct
    name: SmolLM2-1.7B
    base_url: http://127.0.0.1:8003/v1
    tools: text
    temperature: 0.2
    extra_body: {top_p: 0.9}
    reply_tokens: 256
suites: [sock]
prompt: guided
trials: 5
seeds: [1]
limits: {steps: 10, command_seconds: 15}
