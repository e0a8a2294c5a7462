import cProfile
import pstats

from tests.support.manifests import app_project, application, resource


def apps_with_nothing_in_common(project, count):
    for number in range(count):
        name = f"{project}-{number}"
        resources = [resource("Deployment", name, name), resource("ClusterRole", name)]
        spec = {"source": {"repoURL": f"https://git.example.com/{name}.git", "path": "."}}
        yield application(name, resources, cluster=f"https://c{number % 7}.example.com", project=project, spec=spec)


def test_four_times_the_apps_take_at_most_four_times_the_calls(load, api):
    sizes = {"small": 100, "large": 400}
    for project, count in sizes.items():
        load(app_project(project), *apps_with_nothing_in_common(project, count))
    api.json("projects/suggestion/", project="small")

    calls = {}
    for project, count in sizes.items():
        with cProfile.Profile() as profile:
            spec = api.json("projects/suggestion/", project=project)["spec"]
        assert (len(spec["sourceRepos"]), len(spec["destinations"])) == (count, count + 7)
        calls[project] = pstats.Stats(profile).total_calls

    assert calls["large"] <= 4 * calls["small"]
