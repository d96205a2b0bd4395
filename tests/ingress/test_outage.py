import asyncio

from streams.sandbox.cluster import KafkaCluster
from streams.sandbox.kafka import create_topic
from tests.ingress.harness import NOTIFICATION, PUBLIC, Ingress, make_settings, signed
from tests.support.waiting import eventually


async def test_every_write_gets_503_while_kafka_is_down_and_is_taken_once_it_is_back(tmp_path):
    with KafkaCluster(tmp_path) as kafka:
        settings = make_settings(kafka.bootstrap, ingress={"public_url": PUBLIC, "kafka_timeout": 0.5})
        create_topic(kafka.bootstrap, settings.topics.observations, settings.partitions)
        create_topic(kafka.bootstrap, settings.topics.shared)
        async with Ingress(settings) as ingress:
            references = ingress.references

            async def statuses():
                responses = await asyncio.gather(
                    ingress.post(references.callback_url("sms", ingress.reference), **signed({"status": "failed"})),
                    ingress.post("/callbacks/sms", **signed({"from": "+12025550101", "text": "STOP"})),
                    ingress.post(references.acknowledge_url("IT-1", NOTIFICATION, "en")),
                    ingress.post(references.unsubscribe_url("ana@example.com", "en")),
                )
                return [response.status for response in responses]

            async def all_taken():
                return await statuses() == [204, 204, 200, 200]

            await eventually(all_taken)
            kafka.brokers[0].kill()
            assert await statuses() == [503] * 4
            assert (await ingress.get("/healthz")).status == 200

            await asyncio.to_thread(kafka.brokers[0].start)
            await eventually(all_taken)
            assert len(ingress.observed()) >= 4
            assert len(ingress.switches()) >= 4
