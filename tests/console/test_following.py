"""The index against real Kafka: transactions, restarts, deletion and strangers."""

import shutil
import time

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient

from streams.web.console import fetching
from streams.web.console.database import position_of
from tests.console.cast import ANN, BOOKING
from tests.console.serving import Served, deploy
from tests.console.stage import Stage, change, person
from tests.support.waiting import wait_for


def answers(served):
    overview = served.get("overview")
    figures = [overview["reach"]["ratio"], overview["outcomes"], overview["fallbacks"], overview["flights"]]
    bundle = served.post("auditor", "export", itinerary_id="family").raise_for_status().content
    return figures, bundle, served.found(BOOKING), *map(served.get, ["itineraries/family", "calls", "completeness"])


def test_a_restart_counts_nothing_twice_and_a_deleted_index_comes_back_the_same(scene, tmp_path):
    expected = answers(scene.served)
    with Served(scene.settings, tmp_path) as first:
        first.catch_up()
    with Served(scene.settings, tmp_path) as second:
        second.catch_up()
        assert answers(second) == expected
        shutil.rmtree(tmp_path)
        assert second.ask("viewer", "GET", "calls").status_code == 503
        second.catch_up()
        assert answers(second) == expected


def test_another_prefixes_index_is_discarded_and_the_retention_sweep_runs(scene, kafka, registry, tmp_path):
    shutil.copytree(scene.served.data_dir, tmp_path / "index")
    with deploy(tmp_path, kafka, registry, evidence={"personal_data_days": 1, "sweep_interval": 0.2}) as other:
        stage = Stage(other.settings, other.prepare())
        with Served(other.settings, tmp_path / "index") as served:
            served.catch_up()
            assert (served.found("family"), served.get("calls")["total"]) == ([], 0)
            now = time.time()
            stage.announce(change("old", now - 40 * 86400, ANN))
            stage.announce(change("recent", now - 10, ANN))
            stage.run(now).publish()
            served.catch_up()
            wait_for(lambda: served.found(ANN["phone"]) == ["recent"])
            assert served.found("old") == ["old"]


def test_a_topic_of_the_same_name_that_is_another_topic_gets_a_new_index(kafka, registry, tmp_path):
    with deploy(tmp_path, kafka, registry) as deployment:
        settings, admin = deployment.settings, AdminClient({"bootstrap.servers": kafka.bootstrap})

        def start_again_with(itinerary_id):
            stage = Stage(settings, deployment.prepare())
            stage.announce(change(itinerary_id, time.time() - 10, ANN))
            stage.run(time.time()).publish()
            with Served(settings, tmp_path / "index") as served:
                served.catch_up()
                return served.found("UA1018")

        assert start_again_with("before") == ["before"]
        admin.delete_topics([settings.topics.audit])[settings.topics.audit].result()
        wait_for(lambda: settings.topics.audit not in admin.list_topics(timeout=10).topics)
        assert start_again_with("after") == ["after"]


def test_only_committed_evidence_is_shown(scene, served):
    producer = Producer({"bootstrap.servers": scene.deployment.bootstrap, "transactional.id": scene.settings.prefix})
    producer.init_transactions(30)
    for name, end in ("aborted", producer.abort_transaction), ("committed", producer.commit_transaction):
        stage = Stage(scene.settings)
        stage.announce(change(name, time.time(), person(30), flight="ZZ9"))
        producer.begin_transaction()
        for record in stage.run(time.time() + 1).records:
            producer.produce(record.topic, record.value, record.key, record.partition)
        producer.flush(30)
        served.catch_up()
        assert served.found("ZZ9") == []
        end(30)
    wait_for(lambda: served.found("ZZ9") == served.found(person(30)["phone"]) == ["committed"])
    served.catch_up()
    assert served.get("status")["current"]


def test_records_are_fetched_by_position_across_gaps_and_absent_ones_are_left_out(scene, monkeypatch):
    monkeypatch.setattr(fetching, "_READ_THROUGH", 5)
    topic = scene.settings.topics.audit
    values = {position_of(m.partition(), m.offset()): m.value() for m in scene.deployment.read(topic)}
    wanted = {position: values[position] for n, position in enumerate(sorted(values)) if n % 12 in (0, 2)}
    assert fetching.fetch(scene.settings.kafka, topic, [*wanted, position_of(0, 10**6)]) == wanted
