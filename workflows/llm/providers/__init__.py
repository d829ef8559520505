"""One module a provider, each with `build(endpoint, name, client)`. No SDK retries, or reads a key from the
environment. An SDK takes seconds and a hundred megabytes to import, so only a worker that needs one loads it.
"""

# Sent when a connection has no secret, as a local server needs none. Given nothing, an SDK would look for the host's.
NO_KEY = "none"
