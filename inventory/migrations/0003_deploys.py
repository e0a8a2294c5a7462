import django.db.models.deletion
from django.db import migrations, models

import inventory.models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0002_argocd_version"),
    ]

    operations = [
        migrations.CreateModel(
            name="DeployLog",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("revision", models.BigIntegerField()),
                ("namespace", models.TextField()),
                ("name", models.TextField()),
                ("project", models.TextField()),
                ("events", inventory.models.JsonText()),
                ("keys", inventory.models.JsonText()),
                ("oldest", models.DateTimeField()),
                ("ended", models.DateTimeField(null=True)),
                ("cluster", models.TextField(default="")),
                ("outline", inventory.models.JsonText(default="")),
                ("status", inventory.models.JsonText(default="")),
                ("resources", inventory.models.JsonText(default="")),
            ],
        ),
        migrations.AddField(
            model_name="application",
            name="first_seen",
            field=inventory.models.JsonText(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="instance",
            name="deleted_apps",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="instance",
            name="recent_writes",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AddField(
            model_name="instance",
            name="removed_resources",
            field=inventory.models.JsonText(db_default="{}", default="{}"),
        ),
        migrations.AddField(
            model_name="timelineevent",
            name="revision",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddIndex(
            model_name="timelineevent",
            index=models.Index(fields=["instance", "revision"], name="timeline_by_revision"),
        ),
        migrations.AddField(
            model_name="deploylog",
            name="instance",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="inventory.instance"
            ),
        ),
        migrations.AddIndex(
            model_name="deploylog",
            index=models.Index(fields=["instance", "revision"], name="logs_by_revision"),
        ),
        migrations.AddIndex(
            model_name="deploylog",
            index=models.Index(fields=["instance", "name"], name="logs_by_name"),
        ),
        migrations.AddIndex(
            model_name="deploylog",
            index=models.Index(fields=["instance", "oldest"], name="logs_by_age"),
        ),
        migrations.AddIndex(
            model_name="deploylog",
            index=models.Index(fields=["instance", "ended", "revision"], name="logs_by_end"),
        ),
    ]
