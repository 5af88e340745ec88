"""Import pygit2, with no more of its TLS set-up than is harmless. All else imports it from here.

On import, pygit2 loads the certificates that the environment names, and raises if they are
unreadable. We never use its network code.
"""

import os

from gitpatch import process

_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR")

_hidden = {name: os.environ.pop(name) for name in _CERTIFICATES if name in os.environ}
if process.is_ours:
    # Loading the system's certificates takes a tenth of a command. A program that uses us as a
    # library may need them for its own use of pygit2.
    os.environ.update(SSL_CERT_FILE=os.devnull, SSL_CERT_DIR=os.path.dirname(__file__))
try:
    import pygit2
    from pygit2 import enums
finally:
    for _name in _CERTIFICATES:
        os.environ.pop(_name, None)
    os.environ.update(_hidden)

if process.is_ours:
    # Git does not hash an object again each time that it reads it either.
    pygit2.option(enums.Option.ENABLE_STRICT_HASH_VERIFICATION, False)

__all__ = ["enums", "pygit2"]
