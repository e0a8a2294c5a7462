import io

from django.core.management import call_command


def test_the_migrations_match_the_models(db):
    output = io.StringIO()
    call_command("makemigrations", check=True, dry_run=True, stdout=output)
    assert output.getvalue() == "No changes detected\n"
