"""GitHub's OpenAPI description, as a judge of requests, responses and webhooks."""

import json

import jsonschema_rs

_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}
_FORMATS = {"uri": "about:blank", "date-time": "1970-01-01T00:00:00Z", "email": "a@example.com"}


class MismatchError(Exception):
    """Something that GitHub would not say, or would not accept."""


class Description:
    def __init__(self, path):
        self._document = json.loads(path.read_bytes())
        self._inlined = {}
        self._validators = {}

    def check_request(self, method, path, query, body):
        operation = self._operation(method, path)
        parameters = {p["name"]: p for p in map(self._follow, operation.get("parameters", ()))}
        for name, text in query.items():
            if name not in parameters:
                raise MismatchError(f"there is no parameter {name}")
            schema = self._plain(parameters[name]["schema"])
            self._validate(int(text) if schema["type"] == "integer" else text, schema)
        if body is not None:
            schema = self._body_schema(operation["requestBody"])
            self._validate(body, schema)
            self._completed(body, schema)

    def response(self, method, path, status, body):
        responses = self._operation(method, path)["responses"]
        if str(status) not in responses:
            raise MismatchError(f"it never answers {status}")
        return self._conform(body, self._body_schema(responses[str(status)]))

    def webhook(self, event, payload):
        name = "-".join(filter(None, [event, payload.get("action")])).replace("_", "-")
        body = self._document["x-webhooks"][name]["post"]["requestBody"]
        return self._conform(payload, self._body_schema(body))

    def _conform(self, value, schema):
        """The fake states the fields that it models, and each must be one of GitHub's. The other
        required ones are filled in with blanks, and then the whole must be valid."""
        whole = self._completed(value, schema)
        self._validate(whole, schema)
        return whole

    def _completed(self, value, schema):
        if value is None:
            return None
        for choice in (choices := schema.get("anyOf", ())):
            try:
                return self._conform(value, choice)
            except MismatchError:
                if choice is choices[-1]:
                    raise
        if isinstance(value, list):
            return [self._completed(item, schema.get("items", {})) for item in value]
        if not isinstance(value, dict) or "properties" not in schema:
            return value
        known = schema["properties"]
        if not schema.get("additionalProperties") and (unknown := value.keys() - known.keys()):
            raise MismatchError(f"{schema.get('title', 'an object')} has no {sorted(unknown)}")
        blanks = {name: _blank(known.get(name, {})) for name in schema.get("required", ())}
        return {k: self._completed(v, known.get(k, {})) for k, v in (blanks | value).items()}

    def _validate(self, value, schema):
        if id(schema) not in self._validators:
            self._validators[id(schema)] = jsonschema_rs.Draft4Validator(schema)
        for error in self._validators[id(schema)].iter_errors(value):
            raise MismatchError(f"at {error.instance_path}: {error.message[-300:]}")

    def _operation(self, method, path):
        return self._document["paths"][path][method.lower()]

    def _body_schema(self, message):
        return self._plain(self._follow(message)["content"]["application/json"]["schema"])

    def _follow(self, node):
        if "$ref" not in node:
            return node
        _, _, kind, name = node["$ref"].split("/")
        return self._follow(self._document["components"][kind][name])

    def _plain(self, schema):
        """JSON Schema with no references. OpenAPI 3.0 has its own way of allowing null."""
        schema = self._follow(schema)
        if id(schema) in self._inlined:
            return self._inlined[id(schema)]
        plain = {k: v for k, v in schema.items() if k not in ("allOf", "oneOf")}
        if "properties" in schema:
            plain["properties"] = {k: self._plain(v) for k, v in schema["properties"].items()}
        if "items" in schema:
            plain["items"] = self._plain(schema["items"])
        if choices := schema.get("oneOf") or schema.get("anyOf"):
            plain["anyOf"] = [self._plain(choice) for choice in choices]
        for part in map(self._plain, schema.get("allOf", ())):
            properties = part.get("properties", {}) | plain.get("properties", {})
            plain = part | plain | {"properties": properties}
        if schema.get("nullable"):
            plain = {"anyOf": [{"type": "null"}, plain]}
        self._inlined[id(schema)] = plain
        return plain


def _blank(schema):
    if "anyOf" in schema:
        return _blank(schema["anyOf"][0])
    if "enum" in schema:
        return schema["enum"][0]
    return _FORMATS.get(schema.get("format"), _BLANKS.get(schema.get("type")))
