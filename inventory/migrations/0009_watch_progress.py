"""Adds what rare full syncs and several replicas of `watch` need."""

import django.db.models.deletion
from django.db import migrations, models

import inventory.models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0008_blame"),
    ]

    operations = [
        migrations.CreateModel(
            name="Watcher",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
                ("backend", models.IntegerField()),
                ("instances", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="WatchProgress",
            fields=[
                (
                    "instance",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="inventory.instance",
                    ),
                ),
                ("watcher", models.TextField()),
                ("reported_at", models.DateTimeField()),
                ("current_at", models.DateTimeField(null=True)),
                ("synced_at", models.DateTimeField(null=True)),
                ("versions", inventory.models.JsonText()),
            ],
        ),
        migrations.AddField(
            model_name="instance",
            name="is_watchable",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="instance",
            name="syncs_answered",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="instance",
            name="syncs_asked",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="instance",
            name="watched_interval",
            field=models.FloatField(default=0),
        ),
    ]
