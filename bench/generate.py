"""Writes Terraform repositories of a chosen size, for the benchmark to read."""

from collections.abc import Callable
from pathlib import Path

Files = dict[str, str]


def names(count: int) -> str:
    return "[" + ", ".join(f'"n{number}"' for number in range(count)) + "]"


def counted(name: str, source: str) -> str:
    return f"""
resource "terraform_data" "{name}" {{
  count = length({source})
  input = {source}[count.index]
}}

output "{name}" {{
  value = terraform_data.{name}[*].output
}}
"""


def ordinary(number: int) -> str:
    return f"""
# Service {number} keeps its logs for a month.
resource "aws_instance" "service_{number}" {{
  ami           = lookup(var.images, "service-{number}", "ami-0")
  instance_type = var.stage == "prod" ? "m5.large" : "t3.small"
  user_data     = <<-SH
    echo "starting ${{var.stage}} {number}"
  SH

  dynamic "ebs_block_device" {{
    for_each = {{ for zone in local.zones : zone => upper(zone) }}
    content {{
      device_name = "/dev/${{ebs_block_device.key}}"
    }}
  }}

  tags = merge(local.tags, {{ Name = "service-{number}-${{var.stage}}" }})
}}
"""


def call(name: str, source: str, items: str) -> str:
    return f'module "{name}" {{\n  source = "{source}"\n  items  = {items}\n}}\n\n'


VARIABLE = 'variable "items" {\n  type = list(string)\n}\n'
HEAD = f"""variable "stage" {{}}

variable "images" {{}}

locals {{
  zones = {names(3)}
  tags  = {{ Team = "platform" }}
}}
"""


def files(size: int) -> Files:
    """Roots of ten files, each with one counted block among ordinary ones."""
    tree: Files = {}
    for root in range(size // 10):
        tree[f"root{root}/main.tf"] = HEAD + counted("zone", "local.zones")
        for file in range(9):
            tree[f"root{root}/part{file}.tf"] = "".join(ordinary(file * 6 + block) for block in range(6)).lstrip()
    return tree


def blocks(size: int) -> Files:
    return {"main.tf": HEAD + "".join(counted(f"r{n}", "local.zones") + ordinary(n) for n in range(size))}


def elements(size: int) -> Files:
    return {"main.tf": f"locals {{\n  items = {names(size)}\n}}\n" + counted("a", "local.items")}


def callers(size: int) -> Files:
    calls = "".join(call(f"c{number}", "./leaf", f'["a", "b{number}"]') for number in range(size))
    return {"main.tf": calls, "leaf/main.tf": VARIABLE + counted("a", "var.items")}


def depth(size: int) -> Files:
    tree = {f"m{level}/main.tf": VARIABLE + call("next", f"../m{level + 1}", "var.items") for level in range(size)}
    return tree | {"main.tf": call("top", "./m0", names(3)), f"m{size}/main.tf": VARIABLE + counted("a", "var.items")}


# Each way in which a repository grows, with the smaller of the two sizes that are compared.
DIMENSIONS: dict[str, tuple[Callable[[int], Files], int]] = {
    "files": (files, 400),
    "blocks in a module": (blocks, 300),
    "elements of a list": (elements, 2000),
    "callers": (callers, 500),
    "call depth": (depth, 50),
}


def write(tree: Files, folder: Path) -> Path:
    for name, text in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder
