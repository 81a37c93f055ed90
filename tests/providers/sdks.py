"""One exchange, written with each vendor's own SDK.

With `full`, it has a system prompt, a conversation, sampling settings, a schema and one round of a
tool loop; without, only a prompt. Each function returns the last text, tokens in and tokens out.
"""

import json

from tests.providers.vendors import KEY

SYSTEM, PROMPT = "Be brief.", 'And in "Zürich"?\nIn °C.'
HISTORY = [{"role": "user", "content": "In Oslo?"}, {"role": "assistant", "content": "Cold."}]
SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["total"]}
PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}}
NAMED = {"name": "weather", "description": "The weather now."}
FUNCTION = NAMED | {"parameters": PARAMETERS}
RESULT = {"celsius": 4}
RESULT_TEXT = json.dumps(RESULT)


def turns(full):
    return [*(HISTORY if full else ()), {"role": "user", "content": PROMPT}]


def openai_client(url, fields):
    import openai

    if "apiVersion" in fields:
        return openai.AzureOpenAI(azure_endpoint=url, api_key=KEY, api_version=fields["apiVersion"])
    suffix = "/openai/v1" if "azure-openai" in fields.values() else ""
    return openai.OpenAI(base_url=url + suffix, api_key=KEY)


def _after_a_tool_call(create, request):
    """For the two APIs whose conversations have Chat's shape."""
    request["messages"].insert(0, {"role": "system", "content": SYSTEM})
    request |= {"temperature": 0, "tools": [{"type": "function", "function": FUNCTION}]}
    message = create(**request)
    result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": RESULT_TEXT}
    request["messages"] += [message, result]


def chat(url, fields, full):
    create = openai_client(url, fields).chat.completions.create
    request = {"model": fields["model"], "messages": turns(full)}
    if full:
        schema = {"type": "json_schema", "json_schema": {"name": "response", "schema": SCHEMA}}
        request |= {"max_completion_tokens": 99, "response_format": schema}
        _after_a_tool_call(lambda **given: create(**given).choices[0].message, request)
    reply = create(**request)
    usage = reply.usage
    return reply.choices[0].message.content, usage.prompt_tokens, usage.completion_tokens


def responses(url, fields, full):
    create = openai_client(url, fields).responses.create
    request = {"model": fields["model"], "input": turns(full), "store": False}
    if full:
        schema = {"type": "json_schema", "name": "response", "schema": SCHEMA, "strict": False}
        request |= {
            "instructions": SYSTEM,
            "temperature": 0,
            "max_output_tokens": 99,
            "tools": [{"type": "function", **FUNCTION, "strict": False}],
            "include": ["reasoning.encrypted_content"],
            "text": {"format": schema},
        }
        output = create(**request).output
        result = {"call_id": output[-1].call_id, "output": RESULT_TEXT}
        request["input"] += [*output, {"type": "function_call_output", **result}]
    reply = create(**request)
    return reply.output_text, reply.usage.input_tokens, reply.usage.output_tokens


def anthropic(url, fields, full):
    from anthropic import Anthropic

    create = Anthropic(base_url=url, api_key=KEY).messages.create
    request = {"model": fields["model"], "messages": turns(full), "max_tokens": 1024}
    if full:
        request |= {
            "system": SYSTEM,
            "max_tokens": 99,
            "tools": [NAMED | {"input_schema": PARAMETERS}],
            "output_config": {"format": {"type": "json_schema", "schema": SCHEMA}},
            # The SDK's own API version has no temperature.
            "extra_body": {"temperature": 0},
            "extra_headers": {"anthropic-version": "2023-06-01"},
        }
        blocks = create(**request).content
        result = {"type": "tool_result", "tool_use_id": blocks[-1].id, "content": RESULT_TEXT}
        request["messages"] += [
            {"role": "assistant", "content": blocks},
            {"role": "user", "content": [result]},
        ]
    reply = create(**request)
    usage, text = reply.usage, "".join(b.text for b in reply.content if b.type == "text")
    cached = usage.cache_read_input_tokens + usage.cache_creation_input_tokens
    return text, usage.input_tokens + cached, usage.output_tokens


def gemini(url, fields, full):
    from google.genai import Client, types

    client = Client(api_key=KEY, http_options={"base_url": url, "api_version": "v1beta"})
    roles = {"user": "user", "assistant": "model"}
    contents = [{"role": roles[t["role"]], "parts": [{"text": t["content"]}]} for t in turns(full)]
    request = {"model": fields["model"], "contents": contents}
    if full:
        request["config"] = types.GenerateContentConfig(
            system_instruction=SYSTEM,
            temperature=0,
            max_output_tokens=99,
            tools=[{"function_declarations": [NAMED | {"parameters_json_schema": PARAMETERS}]}],
            response_mime_type="application/json",
            response_json_schema=SCHEMA,
        )
        first = client.models.generate_content(**request)
        (call,) = first.function_calls
        result = {"function_response": {"id": call.id, "name": call.name, "response": RESULT}}
        contents += [first.candidates[0].content, {"role": "user", "parts": [result]}]
    reply = client.models.generate_content(**request)
    usage = reply.usage_metadata
    written = usage.candidates_token_count + usage.thoughts_token_count
    return reply.text, usage.prompt_token_count, written


def bedrock(url, fields, full):
    """Its credentials are the dummy ones that the test puts in the environment."""
    from botocore.session import Session

    converse = Session().create_client("bedrock-runtime", "eu-west-1", endpoint_url=url).converse
    messages = [{"role": t["role"], "content": [{"text": t["content"]}]} for t in turns(full)]
    request = {"modelId": fields["model"], "messages": messages}
    if full:
        structure = {"jsonSchema": {"name": "response", "schema": json.dumps(SCHEMA)}}
        request |= {
            "system": [{"text": SYSTEM}],
            "inferenceConfig": {"maxTokens": 99, "temperature": 0},
            "toolConfig": {"tools": [{"toolSpec": NAMED | {"inputSchema": {"json": PARAMETERS}}}]},
            "outputConfig": {"textFormat": {"type": "json_schema", "structure": structure}},
        }
        message = converse(**request)["output"]["message"]
        call = message["content"][-1]["toolUse"]
        result = {"toolUseId": call["toolUseId"], "content": [{"text": RESULT_TEXT}]}
        messages += [message, {"role": "user", "content": [{"toolResult": result}]}]
    reply = converse(**request)
    usage, blocks = reply["usage"], reply["output"]["message"]["content"]
    cached = usage["cacheReadInputTokens"] + usage["cacheWriteInputTokens"]
    return blocks[-1]["text"], usage["inputTokens"] + cached, usage["outputTokens"]


def cohere(url, fields, full):
    from cohere import ClientV2

    create = ClientV2(api_key=KEY, base_url=url).chat
    request = {"model": fields["model"], "messages": turns(full)}
    if full:
        schema = {"type": "json_object", "json_schema": SCHEMA}
        request |= {"max_tokens": 99, "response_format": schema}
        _after_a_tool_call(lambda **given: create(**given).message, request)
    reply = create(**request)
    billed = reply.usage.billed_units
    return reply.message.content[-1].text, billed.input_tokens, billed.output_tokens
