from django.db import migrations

from inventory.models import JsonText


class Migration(migrations.Migration):
    dependencies = [
        ("decisions", "0005_drift"),
    ]

    operations = [
        migrations.AddField(model_name="planrun", name="diffs", field=JsonText(default="")),
    ]
