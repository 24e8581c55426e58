//! A call as a plain record of each API.

use serde_json::{Value, json};

use crate::call::{Call, Said, Usage};

const GPT: &str = "gpt-5.1";

fn record(call: &Call, request: Value, response: Value) -> Value {
    json!({"timestamp": call.time.to_string(), "request": request, "response": response})
}

pub fn chat_message(said: Said) -> Value {
    match said {
        Said::User(text) => json!({"role": "user", "content": text}),
        Said::Tool { id, name, input } => {
            json!({"role": "assistant", "content": null, "tool_calls": [
            {"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}}]})
        }
        Said::Result { id, text } => json!({"role": "tool", "tool_call_id": id, "content": text}),
    }
}

pub fn chat(call: &Call) -> Value {
    let Usage { prompt, read, output, .. } = call.usage;
    let tools = call.tools(|name, about, schema| {
        json!({"type": "function", "function": {"name": name, "description": about, "parameters": schema}})
    });
    let mut messages = call.history(chat_message);
    messages.insert(0, json!({"role": "system", "content": call.system()}));
    let response = json!({"id": call.response["id"], "object": "chat.completion", "model": GPT,
        "choices": [{"index": 0, "message": chat_message(call.reply()), "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": prompt, "completion_tokens": output, "prompt_tokens_details": {"cached_tokens": read}}});
    record(call, json!({"model": GPT, "messages": messages, "tools": tools}), response)
}

pub fn responses(call: &Call) -> Value {
    let Usage { prompt, read, output, .. } = call.usage;
    let item = |said: Said| match said {
        Said::User(text) => {
            json!({"role": "user", "content": [{"type": "input_text", "text": text}]})
        }
        Said::Tool { id, name, input } => {
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": input.to_string()})
        }
        Said::Result { id, text } => {
            json!({"type": "function_call_output", "call_id": id, "output": text})
        }
    };
    let tools = call.tools(|name, about, schema| {
        json!({"type": "function", "name": name, "description": about, "parameters": schema})
    });
    let request = json!({"model": GPT, "instructions": call.system(), "input": call.history(item), "tools": tools});
    // The response repeats the instructions and the tools.
    let response = json!({"id": call.response["id"], "object": "response", "model": GPT,
        "instructions": call.system(), "output": [item(call.reply())], "tools": tools,
        "usage": {"input_tokens": prompt, "input_tokens_details": {"cached_tokens": read}, "output_tokens": output}});
    record(call, request, response)
}

pub fn gemini(call: &Call) -> Value {
    let Usage { prompt, read, output, .. } = call.usage;
    let content = |said: Said| match said {
        Said::User(text) => json!({"role": "user", "parts": [{"text": text}]}),
        Said::Tool { id, name, input } => {
            json!({"role": "model", "parts": [{"functionCall": {"id": id, "name": name, "args": input}}]})
        }
        Said::Result { id, text } => json!({"role": "user", "parts": [
            {"functionResponse": {"id": id, "name": "tool_0", "response": {"output": text}}}]}),
    };
    let tools = call.tools(
        |name, about, schema| json!({"name": name, "description": about, "parameters": schema}),
    );
    let request = json!({"contents": call.history(content), "systemInstruction": {"parts": [{"text": call.system()}]},
        "tools": [{"functionDeclarations": tools}]});
    let response = json!({"candidates": [{"content": content(call.reply()), "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": prompt, "cachedContentTokenCount": read, "candidatesTokenCount": output},
        "modelVersion": "gemini-2.5-pro", "responseId": call.response["id"]});
    record(call, request, response)
}

pub fn converse(call: &Call) -> Value {
    let Usage { uncached, read, written, output, .. } = call.usage;
    let message = |said: Said| match said {
        Said::User(text) => json!({"role": "user", "content": [{"text": text}]}),
        Said::Tool { id, name, input } => {
            json!({"role": "assistant", "content": [{"toolUse": {"toolUseId": id, "name": name, "input": input}}]})
        }
        Said::Result { id, text } => {
            json!({"role": "user", "content": [{"toolResult": {"toolUseId": id, "content": [{"text": text}]}}]})
        }
    };
    let tools = call.tools(|name, about, schema| {
        json!({"toolSpec": {"name": name, "description": about, "inputSchema": {"json": schema}}})
    });
    let (mut messages, point) = (call.history(message), json!({"cachePoint": {"type": "default"}}));
    if let Some(blocks) = messages.last_mut().and_then(|last| last["content"].as_array_mut()) {
        blocks.push(point.clone());
    }
    let request = json!({"modelId": "us.anthropic.claude-sonnet-4-6", "system": [{"text": call.system()}, point],
        "messages": messages, "toolConfig": {"tools": tools}});
    let response = json!({"output": {"message": message(call.reply())}, "stopReason": "tool_use", "usage":
        {"inputTokens": uncached, "cacheReadInputTokens": read, "cacheWriteInputTokens": written, "outputTokens": output}});
    record(call, request, response)
}

/// The response as the text of an event stream: 200 pieces of thinking, then the tool call.
pub fn stream(call: &Call) -> String {
    let (mut message, mut tool) = (call.response.clone(), call.response["content"][0].clone());
    message["content"] = json!([]);
    let input = std::mem::replace(&mut tool["input"], json!({})).to_string();
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let mut events = vec![
        json!({"type": "message_start", "message": message}),
        start(0, json!({"type": "thinking", "thinking": ""})),
    ];
    events.resize(
        202,
        delta(0, json!({"type": "thinking_delta", "thinking": " and then the parcel"})),
    );
    events.extend([
        start(1, tool),
        delta(1, json!({"type": "input_json_delta", "partial_json": input})),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": call.response["usage"]}),
        json!({"type": "message_stop"}),
    ]);
    let frame = |event: &Value| {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
    };
    events.iter().map(frame).collect()
}

pub fn streamed(call: &Call) -> Value {
    record(call, call.request.clone(), stream(call).into())
}
