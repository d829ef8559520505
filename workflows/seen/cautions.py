"""What publishing says of a document in which an `unseen` step's items could be told twice."""

from synapse.formats.documents import Document, Fault
from workflows.definition import outline
from workflows.seen import flows


def warnings(document: Document) -> list[Fault]:
    """One for each loop that goes on after a failure, over things that Synapse may not trace back to the items."""
    if not isinstance(document.value, dict):
        return []
    top = [step for path, entry in outline.within(document.value) if (step := outline.step(entry, path))]
    return [
        document.fault(
            (*path[:-1], "for_each"),
            f"This list is made from the items of “{flow.source}”, so Synapse may not know which item a failed turn "
            "was about. Unless each still has the fields of its key, all would be offered again, and told twice. Put "
            f"the steps that reshape the items into one group with these, over steps.{flow.source}.items, or give "
            "each write a “key”.",
        )
        for flow in flows.within(top, {}).values()
        for path, step in outline.steps(document.value)
        if step.id in flow.reshaped and any(each.on_error == "continue" for each in step.walk())
    ]
