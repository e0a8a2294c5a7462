from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("inventory", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="instance",
            name="argocd_version",
            field=models.TextField(db_default="", default=""),
        ),
    ]
