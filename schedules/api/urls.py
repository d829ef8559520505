from rest_framework.routers import SimpleRouter

from schedules.api.calendars import CalendarViewSet
from schedules.api.schedules import ScheduleViewSet

router = SimpleRouter()
router.register("calendars", CalendarViewSet)
router.register("schedules", ScheduleViewSet)

urlpatterns = router.urls
