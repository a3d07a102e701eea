#!/usr/bin/env python3
"""Rewrites pci.ids and oui.txt beside this script from the full public lists.

Usage: assets/regenerate.py PCI_IDS OUI_CSV

PCI_IDS is the PCI ID Project's pci.ids; OUI_CSV is the IEEE's MA-L registry as CSV.
"""

import csv
import re
import sys
from pathlib import Path

# Vendor id: the devices to keep. Adapters, and the accelerators that sit beside them.
DEVICES = {
    "1002": "Instinct|Aldebaran|Aqua Vanjaram",
    "1077": "InfiniBand|IBA|FastLinQ",
    "10de": r"^G[ABHV]\d+|^AD10\dGL|Tesla [TPV]",
    "1137": "VIC (Userspace|Ethernet)",
    "1414": "MANA|Azure Network",
    "14e4": "NetXtreme-E|BCM57[456]",
    "15ad": "RDMA",
    "15b3": "ConnectX|InfiniHost|BlueField|Connect-IB",
    "19e5": "RDMA|HNS",
    "1d0f": "Elastic Fabric",
    "1da3": ".",
    "1dd8": "Ethernet Controller",
    "1ded": "RDMA",
    "1fc1": ".",
    "434e": ".",
    "8086": "Omni-Path|E8[0-9][0-9]|X722|Adaptive Virtual|82574L|Data Center GPU",
}
# Vendors whose subsystems are kept as well.
SUBSYSTEMS = {"15b3"}
# Server makers, who appear as subsystem vendors.
NAME_ONLY = {"1014", "1028", "103c", "108e", "1458", "152d", "1590", "15d9", "1734", "17aa", "1bd4"}
GUID_MAKERS = (
    "Mellanox|Voltaire|NVIDIA|QLogic|PathScale|Topspin|SilverStorm|InfiniCon|Cornelis|Chelsio"
    "|^Broadcom|^Oracle|Sun Microsystems|Super Micro|Hewlett Packard Enterprise|^IBM|^Bull"
    "|Pensando"
)
# Intel has hundreds of blocks; this is the one on TrueScale and Omni-Path adapters.
EXTRA_OUIS = {"001175"}


def pci_subset(lines: list[str]) -> list[str]:
    version = next(line for line in lines if "Version:" in line).split()[-1]
    kept = [
        f"# A subset of pci.ids {version}, by the PCI ID Project (https://pci-ids.ucw.cz/),",
        "# used under the 3-clause BSD licence: see NOTICE. Written by regenerate.py.",
    ]
    vendor, keep_device = "", False
    for line in lines:
        if not line or line.lstrip().startswith("#"):
            continue
        if line.startswith("\t\t"):
            keep = keep_device and vendor in SUBSYSTEMS
        elif line.startswith("\t"):
            keep = keep_device = vendor in DEVICES and bool(re.search(DEVICES[vendor], line[7:]))
        else:
            vendor = line[:4]
            keep = vendor in DEVICES or vendor in NAME_ONLY
        if keep:
            kept.append(line)
    return kept


def oui_subset(rows: list[dict[str, str]]) -> list[str]:
    kept = sorted(
        f"{row['Assignment'].lower()} {row['Organization Name'].strip()}"
        for row in rows
        if re.search(GUID_MAKERS, row["Organization Name"], re.IGNORECASE)
        or row["Assignment"] in EXTRA_OUIS
    )
    return ["# A subset of the IEEE's public MA-L registry. Written by regenerate.py.", *kept]


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    pci_ids, oui_csv = (Path(name).read_text("utf-8").splitlines() for name in sys.argv[1:])
    subsets = {"pci.ids": pci_subset(pci_ids), "oui.txt": oui_subset(list(csv.DictReader(oui_csv)))}
    for name, lines in subsets.items():
        Path(__file__).with_name(name).write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main()
