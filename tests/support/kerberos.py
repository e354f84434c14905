"""A throw-away MIT Kerberos realm on loopback.

with Kdc(folder) as kdc:
    keytab = kdc.keytab("alice")
    environment = {**kdc.environment, "KRB5CCNAME": kdc.ticket_cache("alice")}
"""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Self

from support.servers import free_port
from support.tools import ToolError

REALM = "LADLE.TEST"


class Kdc:
    """Programs reach the realm through `environment`, JVMs through `java_option`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.config = folder / "krb5.conf"
        self.java_option = f"-Djava.security.krb5.conf={self.config}"
        self.environment = {
            "KRB5_CONFIG": str(self.config),
            "KRB5_KDC_PROFILE": str(self.config),
            "KRB5CCNAME": f"FILE:{folder / 'no-tickets'}",
            "KRB5_CLIENT_KTNAME": f"FILE:{folder / 'no-keys'}",
        }

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config.write_text(self._configuration())
        self._run("kdb5_util", "create", "-s", "-P", os.urandom(12).hex())
        self._process = subprocess.Popen(
            [_program("krb5kdc"), "-n"],
            env=os.environ | self.environment,
            stderr=subprocess.DEVNULL,
        )
        try:
            self._wait_until_listening()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.wait()

    def keytab(self, *principals: str) -> Path:
        """A keytab for these principals (without the realm), which are created on first use."""
        keytab = self.folder / ("+".join(principals).replace("/", "_") + ".keytab")
        if not keytab.exists():
            for principal in principals:
                self._run("kadmin.local", "-q", f"addprinc -randkey {principal}")
                self._run("kadmin.local", "-q", f"ktadd -norandkey -k {keytab} {principal}")
        return keytab

    def ticket_cache(self, principal: str) -> str:
        """A value for KRB5CCNAME, as after `kinit principal`."""
        cache = f"FILE:{self.folder / principal.replace('/', '_')}.tickets"
        keytab = str(self.keytab(principal))
        self._run("kinit", "-c", cache, "-k", "-t", keytab, principal)
        return cache

    def _run(self, program: str, *arguments: str) -> None:
        done = subprocess.run(
            [_program(program), *arguments],
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            raise ToolError(f"{program} failed: {done.stderr}")

    def _wait_until_listening(self) -> None:
        while self._process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return
            time.sleep(0.02)
        raise ToolError(f"the KDC did not start: see {self.folder / 'kdc.log'}")

    def _configuration(self) -> str:
        address = f"127.0.0.1:{self.port}"
        return f"""\
[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
rdns = false
udp_preference_limit = 1

[realms]
{REALM} = {{
  kdc = {address}
  kdc_listen = {address}
  kdc_tcp_listen = {address}
  database_name = {self.folder}/principals
  key_stash_file = {self.folder}/stash
}}

[logging]
kdc = FILE:{self.folder}/kdc.log
"""


def _program(name: str) -> str:
    found = shutil.which(name, path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
    if found is None:
        raise ToolError(f"{name} is missing: install krb5-kdc, krb5-admin-server and krb5-user")
    return found
