"""Prints a file and an unpacked archive, as urllib gets them and as requests does."""

import gzip
import sys
import urllib.request

import requests

file, archive = sys.argv[1:]
for get in (lambda url: urllib.request.urlopen(url).read(), lambda url: requests.get(url).content):
    sys.stdout.buffer.write(get(file) + gzip.decompress(get(archive)))
