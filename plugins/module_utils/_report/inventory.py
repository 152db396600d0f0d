"""What there is: each GPU node's cards, driver and delivery, and who holds its GPUs."""

from __future__ import annotations

from collections import Counter
from typing import TypedDict

from .._base.text import join_first, one_line
from .._judge.catalogue import LINK_OF
from .._judge.diagnosis import Diagnosis
from .._judge.focus import nodes_of
from .._model.delivery import Delivery
from .._model.goal import ADMISSION
from .._model.gpu_use import Access
from .._model.node import Node
from .._model.snapshot import Focus

_DRIVER_LABEL = "nvidia.com/cuda.driver-version.full"
COLUMNS = ("Node", "GPUs", "Driver", "Delivery", "Offers", "Held by")


class NodeSharing(TypedDict):
    strategy: str
    replicas: int


class NodeInventory(TypedDict):
    name: str
    # Each of these three is None where neither the host nor a label tells.
    gpus: int | None
    product: str | None
    driver: str | None
    delivery: str
    offers: dict[str, int]
    sharing: NodeSharing | None
    holders: dict[str, int]


class WorkloadAnswer(TypedDict):
    name: str
    asks: str
    way: str
    broken_link: str | None


def _delivery_of(diagnosis: Diagnosis, node: Node) -> str:
    delivery, policy = diagnosis.delivery.on(node, Access.REQUEST), diagnosis.snapshot.policy
    if delivery is Delivery.CLASS and policy and policy.bound:
        return ADMISSION
    return delivery.name.lower().replace("_", "-")


def _sharing_of(diagnosis: Diagnosis, node: Node) -> NodeSharing | None:
    config = diagnosis.snapshot.config_on(node)
    if config is None or not config.replicas:
        return None
    return NodeSharing(strategy=config.strategy, replicas=max(config.replicas.values()))


def _of_node(diagnosis: Diagnosis, node: Node) -> NodeInventory:
    holders: Counter[str] = Counter()
    for workload, pod in diagnosis.snapshot.pods_on.get(node.name, ()):
        holders[one_line(str(workload))] += pod.gpus
    cards, labelled = node.host["gpus"] if node.host else [], node.labels.get("nvidia.com/gpu.count", "")
    return NodeInventory(
        name=node.name,
        gpus=len(cards) or (int(labelled) if labelled.isdigit() else None),
        product=node.labels.get("nvidia.com/gpu.product"),
        driver=(node.host["driver"]["kernel_version"] if node.host else None) or node.labels.get(_DRIVER_LABEL),
        delivery=_delivery_of(diagnosis, node),
        offers=dict(node.offers),
        sharing=_sharing_of(diagnosis, node),
        holders={name: count for name, count in holders.most_common() if count},
    )


def inventory(diagnosis: Diagnosis) -> list[NodeInventory]:
    return [_of_node(diagnosis, node) for _, node in sorted(diagnosis.snapshot.gpu_nodes.items())]


def cells(node: NodeInventory, most_holders: int) -> list[str]:
    cards = " x ".join(str(each) for each in (node["gpus"], node["product"]) if each)
    offers = ", ".join(f"{count} {name.removeprefix('nvidia.com/')}" for name, count in node["offers"].items())
    if offers and (sharing := node["sharing"]):
        offers += f" ({sharing['strategy']} x{sharing['replicas']})"
    holders = join_first((f"{name} ({count})" for name, count in node["holders"].items()), most_holders)
    row = (node["name"], cards or "?", node["driver"] or "?", node["delivery"], offers or "-", holders or "-")
    return [one_line(str(cell)) for cell in row]


def _way(diagnosis: Diagnosis, focus: Focus, access: Access) -> str:
    snapshot, delivery = diagnosis.snapshot, diagnosis.delivery
    own = nodes_of(snapshot.workload_named(focus.workload))
    nodes = [node for node in snapshot.gpu_nodes.values() if not own or node.name in own]
    if not nodes:
        return "No GPU node is known to be its own."
    by_class = f"through the class {delivery.gpu_class}, whose handler {delivery.handler} runs NVIDIA's runtime"
    if access is Access.REQUEST and delivery.admits(focus.workload.namespace):
        by_class += ", and which the admission policy gives it"
    ways = dict.fromkeys(delivery.on(node, access) for node in nodes)
    words = (by_class if way is Delivery.CLASS else f"with no class, because {way.value}" for way in ways)
    return f"A GPU would reach it {', or on other nodes '.join(words)}."


def answer(diagnosis: Diagnosis, focus: Focus) -> WorkloadAnswer:
    asks = focus.reason or (focus.access.value if focus.access else "")
    return WorkloadAnswer(
        name=one_line(str(focus.workload)),
        asks=one_line(f"{asks[0].upper()}{asks[1:]}."),
        way=one_line(_way(diagnosis, focus, focus.access))
        if focus.access
        else "It needs no class and no device plugin.",
        broken_link=LINK_OF[diagnosis.errors[0].id] if diagnosis.errors else None,
    )
