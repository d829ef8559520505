from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

register = template.Library()


@register.filter
def with_code(message: str) -> SafeString:
    """Show what a message has between backticks as code. All of it stays text."""
    parts = enumerate(str(message).split("`"))
    return format_html_join("", "{}", ([format_html("<code>{}</code>", part) if n % 2 else part] for n, part in parts))
