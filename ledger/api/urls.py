"""The ledger's routes, under /api/v1/."""

from rest_framework.routers import SimpleRouter

from ledger.api import budgets, spend, write_offs

router = SimpleRouter()
router.register("budgets", budgets.BudgetViewSet)
router.register("spend", spend.SpendViewSet, basename="spend")
router.register("write-offs", write_offs.WriteOffViewSet)

urlpatterns = router.urls
