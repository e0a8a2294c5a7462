from django.db import migrations, models

import inventory.models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0004_sync_policies"),
    ]

    operations = [
        migrations.AddField("instance", "stand_in_key", models.TextField(default=inventory.models.own_stand_in_key)),
        migrations.AddField("instance", "secret_names", models.JSONField(default=list)),
    ]
