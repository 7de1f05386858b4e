"""Writes crawlers.tsv and networks.tsv beside this file. scripts/refresh-data fetches the sources and runs it."""

import csv
import json
import re
import sys
import zipfile
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path

Address = IPv4Address | IPv6Address
Range = tuple[Address, Address]

HERE = Path(__file__).parent

# By the owner's name, since these firms gain and drop AS numbers.
MAIL_FILTERS = {"proofpoint", "mimecast", "ironport", "barracuda networks", "trend micro", "sophos", "hornetsecurity"}
MAIL_FILTER_OWNERS = re.compile(rf"\b({'|'.join(MAIL_FILTERS)})\b", re.IGNORECASE)
# Microsoft 365's filters share AS8075 with Azure. Microsoft publishes all but 40.94.0.0/16, which mail senders report.
MICROSOFT_365 = [
    "40.92.0.0/15", "40.94.0.0/16", "40.107.0.0/16", "52.100.0.0/14", "104.47.0.0/17",
    "2a01:111:f400::/48", "2a01:111:f403::/48",
]
# By number, since several of these firms also sell home or phone connections under the same name.
# Akamai's CDN, Cloudflare, Fastly and Zscaler are left out, because they relay people.
HOSTING = {
    "Alibaba Cloud": [37963, 45102],
    "Amazon Web Services": [8987, 14618, 16509],
    "Azure": [8075],
    "Contabo": [40021, 51167, 141995],
    "DigitalOcean": [14061],
    "Google Cloud": [15169, 19527, 396982],
    "Hetzner": [24940, 212317, 213230, 215859],
    "Hostinger": [47583],
    "Huawei Cloud": [55990, 136907],
    "IBM Cloud": [36351],
    "IONOS": [8560],
    "Leaseweb": [7203, 28753, 30633, 60781, 395954],
    "Linode": [63949],
    "netcup": [197540],
    "Oracle Cloud": [31898],
    "OVH": [16276],
    "Rackspace": [19994, 27357, 33070],
    "Scaleway": [12876],
    "Tencent Cloud": [45090, 132203],
    "UpCloud": [25697, 202053],
    "Vultr": [20473],
}


def write(name: str, source: str, rows: Iterable[Iterable[object]]) -> None:
    lines = [f"# {source}. Made by scripts/refresh-data.", *("\t".join(map(str, row)) for row in rows)]
    (HERE / name).write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_crawlers(wheel: Path) -> None:
    crawlers = json.loads(zipfile.ZipFile(wheel).read("crawleruseragents/crawler-user-agents.json"))
    rows = [(",".join(crawler.get("tags", [])), crawler["pattern"]) for crawler in crawlers]
    write("crawlers.tsv", f"From crawler-user-agents {wheel.name.split('-')[1]}: see crawlers.LICENSE", rows)


def merged(ranges: list[Range]) -> list[Range]:
    """In order, IPv4 first, with ranges that touch made one."""
    result: list[Range] = []
    for first, last in sorted(ranges, key=lambda ends: (ends[0].version, int(ends[0]))):
        if result and result[-1][1].version == first.version and int(first) <= int(result[-1][1]) + 1:
            result[-1] = (result[-1][0], max(result[-1][1], last, key=int))
        else:
            result.append((first, last))
    return result


def write_networks(folder: Path) -> None:
    mail_filters: list[Range] = [(network[0], network[-1]) for network in map(ip_network, MICROSOFT_365)]
    hosting: list[Range] = []
    numbers = {number for owned in HOSTING.values() for number in owned}
    found: set[int | str] = set()
    for name in ["asn-ipv4.csv", "asn-ipv6.csv"]:
        with open(folder / name, encoding="utf-8", newline="") as file:
            for first, last, number, owner in csv.reader(file):
                if named := MAIL_FILTER_OWNERS.search(owner):
                    found.add(named[1].lower())
                    mail_filters.append((ip_address(first), ip_address(last)))
                elif int(number) in numbers:
                    hosting.append((ip_address(first), ip_address(last)))
                    found.add(int(number))
    if missing := (numbers | MAIL_FILTERS) - found:
        sys.exit(f"The data has no ranges for {missing}. Check the files, or drop those from this script.")
    package = folder / "package.json"
    version = json.loads(package.read_text())["version"] if package.exists() else "as downloaded"
    kinds = [("mail", mail_filters), ("hosting", hosting)]
    rows = [(kind, *ends) for kind, ranges in kinds for ends in merged(ranges)]
    write("networks.tsv", f"From ip-location-db's asn, {version}: see networks.LICENSE", rows)


write_networks(Path(sys.argv[2]))
write_crawlers(Path(sys.argv[1]))
