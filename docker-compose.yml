# The servers and the agent, for trying Repcast out. The passwords are public, so ports stay on loopback.
name: repcast

x-health: &health
  interval: 3s
  timeout: 10s
  retries: 40

services:
  postgres:
    image: postgres:18
    command:
      - postgres
      - --wal_level=logical
      - --max_replication_slots=200
      - --max_wal_senders=100
      - --max_connections=200
      - --max_prepared_transactions=20
    environment:
      POSTGRES_PASSWORD: repcast
      POSTGRES_DB: shop
    ports: ["127.0.0.1:5432:5432"]
    volumes:
      - postgres-data:/var/lib/postgresql
      - ./examples/compose/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      <<: *health
      # Over TCP, which stays closed until shop.sql has run.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]

  mysql:
    image: mysql:8.4
    command:
      - --binlog-format=ROW
      - --binlog-row-image=FULL
      - --binlog-row-metadata=FULL
      - --gtid-mode=ON
      - --enforce-gtid-consistency=ON
      - --max-allowed-packet=1G
      - --max-connections=300
    environment:
      MYSQL_ROOT_PASSWORD: repcast
      MYSQL_DATABASE: shop
    ports: ["127.0.0.1:3306:3306"]
    volumes:
      - mysql-data:/var/lib/mysql
      - ./examples/compose/shop-mysql.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      <<: *health
      # Over TCP, as above. After one login, caching_sha2_password also accepts root without TLS.
      test: [CMD, mysql, --host=127.0.0.1, --user=root, --password=repcast, --execute=SELECT 1]

  mariadb:
    image: mariadb:10.11
    command:
      - --log-bin=binlog
      - --server-id=1
      - --binlog-format=ROW
      - --binlog-row-image=FULL
      - --binlog-row-metadata=FULL
      - --max-allowed-packet=1G
      - --max-connections=300
    environment:
      MARIADB_ROOT_PASSWORD: repcast
      MARIADB_DATABASE: shop
    ports: ["127.0.0.1:3307:3306"]
    volumes:
      - mariadb-data:/var/lib/mysql
      - ./examples/compose/shop-mysql.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      <<: *health
      test: [CMD, mariadb, --host=127.0.0.1, --user=root, --password=repcast, --execute=SELECT 1]

  kafka:
    image: apache/kafka:4.1.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Clients connect to the address that Kafka advertises, so the host and the containers each need a listener.
      KAFKA_LISTENERS: HOST://:9092,CONTAINERS://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 10s

  rabbitmq:
    image: rabbitmq:4.2
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: repcast
      RABBITMQ_DEFAULT_PASS: repcast
    ports: ["127.0.0.1:5672:5672"]
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/5672"]

  artemis:
    image: apache/artemis:2.57.0
    environment:
      ANONYMOUS_LOGIN: "true"
    # This port speaks both AMQP 1.0 and the core protocol.
    ports: ["127.0.0.1:61616:61616"]
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/61616"]

  repcast:
    build: .
    command: [repcast, run]
    init: true
    environment:
      POSTGRES_URL: postgres://postgres:repcast@postgres:5432/shop
      KAFKA_URL: kafka://kafka:19092
      AMQP_URL: amqp://repcast:repcast@rabbitmq:5672
      JMS_URL: jms://artemis:61616
    volumes:
      - ./examples/compose/repcast.yaml:/etc/repcast/repcast.yaml:ro
      - repcast-data:/var/lib/repcast
    depends_on:
      postgres: { condition: service_healthy }
      kafka: { condition: service_healthy }
      rabbitmq: { condition: service_healthy }
      artemis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test: [CMD, repcast, status]
      interval: 10s

volumes:
  postgres-data:
  mysql-data:
  mariadb-data:
  repcast-data:
