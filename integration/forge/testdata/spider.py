"""Prints a page, and the blame and commit pages that it links to."""

import sys

import scrapy


class History(scrapy.Spider):
    name = "history"
    custom_settings = {
        "DEPTH_LIMIT": 1,
        "HTTPERROR_ALLOW_ALL": True,
        "LOG_LEVEL": "ERROR",
        "TELNETCONSOLE_ENABLED": False,
    }

    def __init__(self, first):
        super().__init__(start_urls=[first])

    def parse(self, response):
        sys.stdout.buffer.write(response.body)
        yield from response.follow_all(css='a[href*="/blame/"], a[href*="/commit/"]')
