"""Rows from a database, and the ranking back into it."""

from oddfleet.data.files.databases.addresses import beside, check_query, is_database, public_name, query_of
from oddfleet.data.files.databases.destination import Destination

__all__ = ["Destination", "beside", "check_query", "is_database", "public_name", "query_of"]
