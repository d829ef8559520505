from django.urls import path
from rest_framework.routers import SimpleRouter

from workflows.api import connections, workflows

router = SimpleRouter()
router.register("connections", connections.ConnectionViewSet)
router.register("workflows", workflows.WorkflowViewSet)

urlpatterns = [path("schema/workflow/", workflows.document_schema, name="workflow-schema"), *router.urls]
