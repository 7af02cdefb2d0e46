<!-- For /etc/clickhouse-server/config.d/ of every server: one <shard> for each of them. -->
<yandex>
    <remote_servers>
        <hiccup>
            <shard><replica><host>127.0.0.1</host><port>9000</port></replica></shard>
        </hiccup>
    </remote_servers>
</yandex>
