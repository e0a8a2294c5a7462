import uuid

from django.db import migrations, models

import inventory.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="PlanRun",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("url", models.TextField()),
                ("revision", models.TextField()),
                ("readable_urls", models.JSONField(default=list)),
                ("created_at", models.DateTimeField(db_index=True)),
                ("state", models.TextField(default="queued")),
                ("step", models.TextField(default="")),
                ("percent", models.IntegerField(null=True)),
                ("problem", models.TextField(default="")),
                ("branch", models.TextField(default="")),
                ("base", models.TextField(default="")),
                ("commit", models.TextField(default="")),
                ("record", inventory.models.JsonText(default="")),
            ],
        ),
    ]
