"""Databases on the PostgreSQL server that XUNMI_TEST_POSTGRESQL names."""

import os
import secrets
from contextlib import contextmanager

import psycopg
import pytest


@contextmanager
def database(options=""):
    """Yields the address of an empty one."""
    if not (server := os.environ.get("XUNMI_TEST_POSTGRESQL")):
        pytest.skip("XUNMI_TEST_POSTGRESQL does not name a server, as postgresql://user:password@host:port")
    name = f"xunmi_test_{secrets.token_hex(6)}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} {options}")
    try:
        yield f"{server}/{name}"
    finally:
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def outage(address):
    """The database drops its connections, and takes none until the end."""
    server, _, name = address.rpartition("/")
    with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
        connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        connection.execute(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = %s", [name]
        )
        try:
            yield
        finally:
            connection.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def cut_leases(address):
    """Ends only the connections that hold them. A transaction holds advisory locks too, and is left alone."""
    holders = """SELECT DISTINCT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
                 WHERE locktype = 'advisory' AND datname = current_database()
                 AND query ~ 'pg_(try_advisory_lock|advisory_unlock)'"""
    with psycopg.connect(address, autocommit=True) as connection:
        return connection.execute(f"SELECT pg_terminate_backend(pid, 60000) FROM ({holders}) AS h").rowcount


def dump(address):
    """The bytes of all that the catalog's tables hold."""
    with psycopg.connect(address) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'xunmi'").fetchall()
        data = b""
        for (table,) in tables:
            with connection.cursor().copy(f"COPY xunmi.{table} TO STDOUT (FORMAT binary)") as copy:
                data += b"".join(copy)
        return data
