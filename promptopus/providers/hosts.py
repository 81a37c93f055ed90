"""The hosts at which a vendor serves models that no pull request of the user's can change."""

import re
from urllib.parse import urlsplit

# Whole names, since a vendor's domain may also carry its customers' own servers.
_HOSTS = frozenset(
    {
        *("api.openai.com", "eu.api.openai.com", "us.api.openai.com", "api.anthropic.com"),
        *("generativelanguage.googleapis.com", "api.cloudflare.com", "models.github.ai"),
        *("openrouter.ai", "api.openrouter.ai", "router.huggingface.co", "ai-gateway.vercel.sh"),
        *("api.groq.com", "api.cerebras.ai", "api.sambanova.ai", "api.fireworks.ai"),
        *("api.together.xyz", "api.together.ai", "api.deepinfra.com", "api.hyperbolic.xyz"),
        *("api.novita.ai", "api.studio.nebius.com", "api.studio.nebius.ai", "api.scaleway.ai"),
        *("api.tokenfactory.nebius.com", "inference.baseten.co", "integrate.api.nvidia.com"),
        *("oai.endpoints.kepler.ai.cloud.ovh.net", "ollama.com", "api.arcee.ai", "api.avian.io"),
        *("api.mistral.ai", "codestral.mistral.ai", "api.x.ai", "api.deepseek.com"),
        *("api.cohere.ai", "api.cohere.com", "api.perplexity.ai", "api.ai21.com"),
        *("api.llama.com", "api.meta.ai", "api.moonshot.ai", "api.moonshot.cn", "api.z.ai"),
        *("open.bigmodel.cn", "api.minimax.io", "api.minimaxi.com", "api.siliconflow.com"),
        *("api.siliconflow.cn", "dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"),
    }
)
_REGIONAL = re.compile(
    r"[\w-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com"
    r"|bedrock-runtime(-fips)?\.[a-z]{2}(-[a-z]+)+-\d\.amazonaws\.com"
    r"|bedrock-mantle\.[\w-]+\.api\.aws"
)
_VERTEX = re.compile(r"([\w-]+-)?aiplatform\.googleapis\.com")


def is_vendors(url: str) -> bool:
    parts = urlsplit(url)
    host = (parts.hostname or "").removesuffix(".")
    if _VERTEX.fullmatch(host):  # Any other endpoint there is a customer's own deployment.
        return "/endpoints/openapi" in parts.path
    return host in _HOSTS or bool(_REGIONAL.fullmatch(host))
