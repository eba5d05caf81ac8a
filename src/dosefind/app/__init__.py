"""The local web app. It holds no statistics: it calls the public verbs and shows their documents.

The page owns everything that the user has entered, and sends it whole with each request. The
server keeps nothing between requests, so tabs cannot mix and a restart loses nothing.

    static/ (the page) -> guard -> session (a websocket) -> workers (processes) -> tasks -> tabs/
"""
