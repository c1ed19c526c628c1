"""Make the text that stands in for enwik9 in the note's streaming experiment.

    apt-get download linux-source-6.1=6.1.195-1
    dpkg-deb --extract linux-source-6.1_6.1.195-1_all.deb package
    python scripts/linux_text.py package/usr/src/linux-source-6.1.tar.xz linux-6.1-c.txt

It is every .c file without its opening comments, which are mostly licences. Headers are left out,
since many are tables of #defines. The files are ordered by the hash of their names, so that the
text is alike throughout, and a change of subject can't pass for an effect of training.
"""

import hashlib
import re
import sys
import tarfile
from pathlib import Path

OPENING_COMMENTS = re.compile(rb"\A(?:\s|//[^\n]*|/\*.*?\*/)*", re.DOTALL)

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    files = {}
    with tarfile.open(sys.argv[1]) as archive:
        for member in archive:
            if member.isfile() and member.name.endswith(".c"):
                place = hashlib.sha256(member.name.encode()).digest()
                files[place] = OPENING_COMMENTS.sub(b"", archive.extractfile(member).read())
    with Path(sys.argv[2]).open("xb") as text:
        text.writelines(files[place] for place in sorted(files))
