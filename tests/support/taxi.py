"""A few made-up trips, in the form of New York's taxi files, which several tutorials download."""

import gzip

RELEASES = "https://github.com/DataTalksClub/nyc-tlc-data/releases/download"

_FARES = "fare_amount,extra,mta_tax,tip_amount,tolls_amount"
_COLUMNS = {
    "yellow": "VendorID,tpep_pickup_datetime,tpep_dropoff_datetime,passenger_count,trip_distance,RatecodeID,"
    f"store_and_fwd_flag,PULocationID,DOLocationID,payment_type,{_FARES},improvement_surcharge,total_amount,"
    "congestion_surcharge",
    "green": "VendorID,lpep_pickup_datetime,lpep_dropoff_datetime,store_and_fwd_flag,RatecodeID,PULocationID,"
    f"DOLocationID,passenger_count,trip_distance,{_FARES},ehail_fee,improvement_surcharge,total_amount,payment_type,"
    "trip_type,congestion_surcharge",
}
TOTALS = (10.25, 11.25, 12.25)


def trips(taxi, month):
    """The CSV of one trip for each of TOTALS."""

    def cell(column, day, total):
        if column.endswith("_datetime"):
            return f"{month}-0{day} 09:{'00' if 'pickup' in column else '30'}:00"
        return {"store_and_fwd_flag": "N", "total_amount": str(total), "congestion_surcharge": ""}.get(column, "1")

    columns = _COLUMNS[taxi].split(",")
    rows = [[cell(column, day, total) for column in columns] for day, total in enumerate(TOTALS, 1)]
    return "".join(",".join(row) + "\n" for row in [columns, *rows]).encode()


def publish_trips(http_server, taxi, month):
    """Serve a month's file, and give its name."""
    name = f"{taxi}_tripdata_{month}.csv"
    http_server.reply(f"/{taxi}/{name}.gz", gzip.compress(trips(taxi, month)))
    return name
