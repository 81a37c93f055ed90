"""Azure OpenAI: OpenAI's formats at other addresses."""

import os
from urllib.parse import quote

from promptopus.providers.vendors.openai import OpenAIProvider


class AzureProvider(OpenAIProvider):
    kind = "azure-openai"
    vendor = "azure"
    key_variables = ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN")
    url_variable = "AZURE_OPENAI_ENDPOINT"
    default_url = ""

    def find_url(self) -> str:
        # The portal shows the endpoint both with and without the API's own path.
        return super().find_url().rstrip("/").removesuffix("/openai/v1").removesuffix("/openai")

    def path(self) -> str:
        return self.address_of(super().path())

    def address_of(self, operation: str) -> str:
        if not (version := self.spec.get("apiVersion")):
            return f"/openai/v1{operation}"
        deployment = "" if self.uses_responses else f"/deployments/{quote(self.model, safe='')}"
        return f"/openai{deployment}{operation}?api-version={quote(version)}"

    def key_headers(self) -> dict[str, str]:
        key = self.read_key()
        is_token = key == os.environ.get("AZURE_OPENAI_AD_TOKEN", "").strip()
        if self.spec.get("apiVersion") and not is_token:
            return {"api-key": key}
        return {"authorization": f"Bearer {key}"}
