from django.urls import path
from rest_framework.routers import SimpleRouter

from workflows.api import approvals, connections, deliveries, language_models, runs, workflows

router = SimpleRouter()
router.register("approvals", approvals.ApprovalViewSet)
router.register("connections", connections.ConnectionViewSet)
router.register("deliveries", deliveries.DeliveryViewSet)
router.register("runs", runs.RunViewSet)
router.register("models", language_models.LanguageModelViewSet)
router.register("workflows", workflows.WorkflowViewSet)

urlpatterns = [path("schema/workflow/", workflows.document_schema, name="workflow-schema"), *router.urls]
